#include <algorithm>
#include <vector>

#include <dlfcn.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <opscope/base/error.h>
#include <opscope/base/parallel.h>
#include <opscope/base/text.h>
#include <opscope/ops/linear/gemm.h>

namespace opscope {
namespace {

// From the CBLAS standard.
constexpr int kRowMajor = 101;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;
using Dgemm = void (*)(int order, int transposeA, int transposeB, int rows, int columns, int depth, double alpha,
                       const double* a, int strideA, const double* b, int strideB, double beta, double* c, int strideC);

constexpr const char* kLibrary = "libopenblas.so.0";

// The blocks of A, B and the result together fit a 2 MB cache, and are large enough to hide the cost of converting.
constexpr std::size_t kTileRows = 256;
constexpr std::size_t kTileColumns = 192;
constexpr std::size_t kTileDepth = 256;
constexpr std::size_t kProductsPerTask = 1 << 18;

/// As it loads, OpenBLAS starts a spinning thread for each core that the loading thread may use. Narrowing that
/// thread to one core for the moment prevents it, and unlike setting a variable is safe beside other threads.
void* openWithoutThreadPool() {
    cpu_set_t allowed;
    const int core = sched_getcpu();
    bool narrowed = false;
    if (core >= 0 && core < CPU_SETSIZE && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        narrowed = sched_setaffinity(0, sizeof one, &one) == 0;
    }
    void* library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
    if (narrowed) sched_setaffinity(0, sizeof allowed, &allowed);
    return library;
}

/// OpenBLAS maps a work buffer for each calling thread, and retries for ever if it cannot.
void requireRoomForBuffers() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
    constexpr std::size_t kBytesPerThread = std::size_t{208} << 20;  // Its buffer, a stack and a malloc arena.
    const std::size_t bytes = kBytesPerThread * static_cast<std::size_t>(threadCount());
    void* room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) {
        fail(fmt::format("matrix products need {} more address space than this process may have", formatBytes(bytes)),
             "raise the limit (ulimit -v), or use fewer threads");
    }
    munmap(room, bytes);
}

Dgemm loadDgemm() {
    // A program that uses OpenBLAS itself keeps its own settings.
    void* library = dlopen(kLibrary, RTLD_NOW | RTLD_NOLOAD);
    const bool ours = library == nullptr;
    if (ours) library = openWithoutThreadPool();
    void* function = library != nullptr ? dlsym(library, "cblas_dgemm") : nullptr;
    if (function == nullptr) {
        const char* why = dlerror();
        fail(fmt::format("matrix products need OpenBLAS, which did not load: {}",
                         printable(why != nullptr ? why : kLibrary)),
             "install it; on Debian and Ubuntu the package is libopenblas0");
    }
    if (void* setThreads = dlsym(library, "openblas_set_num_threads"); ours && setThreads != nullptr) {
        reinterpret_cast<void (*)(int)>(setThreads)(1);
    }
    requireRoomForBuffers();
    return reinterpret_cast<Dgemm>(function);
}

/// A length cut into nearly equal pieces, none longer than `most`.
struct Cut {
    Cut(std::size_t total, std::size_t most) : length(total), pieces((total + most - 1) / most) {}
    std::size_t start(std::size_t piece) const { return piece * (length / pieces) + std::min(piece, length % pieces); }
    std::size_t size(std::size_t piece) const { return start(piece + 1) - start(piece); }

    std::size_t length;
    std::size_t pieces;
};

/// Reads a block into `buffer`, and returns the length of its rows as stored.
int fetch(BlockAccess read, MatrixBlock block, bool transposed, std::vector<double>& buffer) {
    if (transposed) block = {block.batch, block.column, block.columns, block.row, block.rows};
    const std::size_t size = block.rows * block.columns;
    if (buffer.size() < size) buffer.resize(size);
    read(block, std::span(buffer).first(size));
    return static_cast<int>(block.columns);
}

/// Calls `visit(element, offset, count)` for each stretch of a block that lies together, with where it starts in the
/// tensor and in the block.
template <class Visit>
void forEachStretch(const Tensor& tensor, std::size_t first, std::size_t width, const MatrixBlock& block,
                    const Visit& visit) {
    constexpr std::size_t kRowsAhead = 4;
    constexpr std::size_t kCacheLine = 64;
    const std::size_t corner = first + block.row * width + block.column;
    if (block.columns == width) return visit(corner, 0, block.rows * width);
    const std::size_t elementBytes = byteWidth(tensor.type());
    const std::byte* bytes = tensor.bytes().data();
    for (std::size_t row = 0; row < block.rows; ++row) {
        // The rows are short and far apart, so the processor does not foresee them, and would wait for each in turn.
        if (row + kRowsAhead < block.rows) {
            const std::byte* later = bytes + (corner + (row + kRowsAhead) * width) * elementBytes;
            for (std::size_t at = 0; at < block.columns * elementBytes; at += kCacheLine)
                __builtin_prefetch(later + at);
        }
        visit(corner + row * width, row * block.columns, block.columns);
    }
}

}  // namespace

void gemm(const GemmShape& shape, BlockAccess readA, BlockAccess readB, BlockAccess writeResult) {
    static const Dgemm dgemm = loadDgemm();
    const Cut rows(shape.rows, kTileRows);
    const Cut columns(shape.columns, kTileColumns);
    const Cut depth(shape.depth, kTileDepth);
    const std::size_t tiles = rows.pieces * columns.pieces;
    if (tiles == 0) return;
    const std::size_t grain = kProductsPerTask / (rows.size(0) * columns.size(0) * (shape.depth + 1)) + 1;
    parallelFor(shape.batches * tiles, grain, [&](std::size_t first, std::size_t last) {
        thread_local std::vector<double> a;
        thread_local std::vector<double> b;
        thread_local std::vector<double> sums;
        for (std::size_t index = first; index < last; ++index) {
            const std::size_t row = index % tiles / columns.pieces;
            const std::size_t column = index % columns.pieces;
            const MatrixBlock tile{index / tiles, rows.start(row), rows.size(row), columns.start(column),
                                   columns.size(column)};
            const int width = static_cast<int>(tile.columns);
            sums.assign(tile.rows * tile.columns, 0.0);
            for (std::size_t piece = 0; piece < depth.pieces; ++piece) {
                const std::size_t start = depth.start(piece);
                const std::size_t size = depth.size(piece);
                const int strideA = fetch(readA, {tile.batch, tile.row, tile.rows, start, size}, shape.transposeA, a);
                const int strideB =
                    fetch(readB, {tile.batch, start, size, tile.column, tile.columns}, shape.transposeB, b);
                dgemm(kRowMajor, shape.transposeA ? kTransposed : kAsStored, shape.transposeB ? kTransposed : kAsStored,
                      static_cast<int>(tile.rows), width, static_cast<int>(size), 1, a.data(), strideA, b.data(),
                      strideB, 1, sums.data(), width);
            }
            writeResult(tile, sums);
        }
    });
}

void readBlock(const Tensor& tensor, std::size_t first, std::size_t width, const MatrixBlock& block,
               std::span<double> out) {
    forEachStretch(tensor, first, width, block, [&](std::size_t element, std::size_t offset, std::size_t count) {
        tensor.read(element, out.subspan(offset, count));
    });
}

void writeBlock(Tensor& tensor, std::size_t first, std::size_t width, const MatrixBlock& block,
                std::span<const double> values) {
    forEachStretch(tensor, first, width, block, [&](std::size_t element, std::size_t offset, std::size_t count) {
        tensor.write(element, values.subspan(offset, count));
    });
}

}  // namespace opscope
