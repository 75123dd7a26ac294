#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <ranges>

#include <dlfcn.h>
#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/installation.h>
#include <opscope/base/text.h>
#include <opscope/base/version.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/plugin.h>
#include <opscope/runtime/worker.h>

namespace opscope {
namespace {

namespace fs = std::filesystem;

struct Bundled {
    const char* name;
    const char* howToGet;
};

constexpr std::array kBundled{
    Bundled{"onednn", "install oneDNN (libdnnl-dev) and build Opscope again"},
    Bundled{"xsmm", "install LIBXSMM (libxsmm-dev) and build Opscope again"},
    Bundled{"onnxruntime",
            "run ./dev onnxruntime in Opscope's source folder; for an installed Opscope, see docs/install.md"}};

std::vector<std::string> pluginFolders() {
    std::vector<std::string> folders;
    if (const char* path = std::getenv("OPSCOPE_PLUGIN_PATH")) {
        for (const std::string_view folder : split(path, ':')) {
            if (!folder.empty()) folders.emplace_back(folder);
        }
    }
    folders.push_back(installationAt(programFolder()).plugins);
    if (const std::optional<Installation> linked = linkedInstallation()) folders.push_back(linked->plugins);
    return folders;
}

bool isPath(const std::string& nameOrPath) {
    return nameOrPath.find('/') != std::string::npos || nameOrPath.ends_with(".so");
}

std::string locate(const std::string& name) {
    for (const std::string& folder : pluginFolders()) {
        std::error_code ignored;
        const fs::path path = fs::path(folder) / (name + ".so");
        if (fs::is_regular_file(path, ignored)) return path.string();
    }
    return {};
}

std::vector<std::string> pluginNames() {
    std::vector<std::string> names;
    for (const std::string& folder : pluginFolders()) {
        std::error_code ignored;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
            if (entry.path().extension() == ".so") names.push_back(entry.path().stem().string());
        }
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    for (const Bundled& bundled : std::views::reverse(kBundled)) {
        std::erase(names, bundled.name);
        names.insert(names.begin(), bundled.name);
    }
    return names;
}

}  // namespace

std::string findPlugin(const std::string& nameOrPath) {
    if (isPath(nameOrPath)) {
        return fs::absolute(InputFile(nameOrPath).path()).string();
    }
    if (std::string path = locate(nameOrPath); !path.empty()) return path;
    for (const Bundled& bundled : kBundled) {
        if (nameOrPath == bundled.name)
            fail(fmt::format("the {} backend is not installed", bundled.name), bundled.howToGet);
    }
    std::vector<std::string> names = pluginNames();
    names.insert(names.begin(), kReferenceBackend);
    const std::string near = closestMatch(nameOrPath, names);
    fail(fmt::format("there is no backend named {}", quote(nameOrPath)),
         near.empty() ? fmt::format("use one of {}, or a plugin's path", listOf(names, 12))
                      : fmt::format("did you mean {}?", quote(near)));
}

std::string preloadOf(const std::string& nameOrPath) {
    const std::string plugin = isPath(nameOrPath) ? nameOrPath : locate(nameOrPath);
    std::error_code ignored;
    return plugin.empty() ? "" : fs::canonical(plugin + ".preload", ignored).string();
}

const OpscopeBackend& loadPlugin(const std::string& nameOrPath) {
    const std::string path = findPlugin(nameOrPath);
    // OpenMP reads these as it loads. Its default spin makes a run thirty times slower when the cores are shared.
    if (std::getenv("OMP_WAIT_POLICY") == nullptr) {
        setenv("GOMP_SPINCOUNT", "5000", 0);  // About a tenth of a millisecond.
        setenv("KMP_BLOCKTIME", "1", 0);
    }
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) {
        const std::string why = printable(dlerror());
        const std::string preload = preloadOf(path);
        fail("cannot load the plugin: " + why,
             preload.empty() || why.find("version") == std::string::npos
                 ? "check that it is a shared library, and that the libraries it needs are installed"
                 : "run it with runInWorker(), or start this program with LD_PRELOAD=" + printable(preload));
    }
    const auto entry = reinterpret_cast<const OpscopeBackend* (*)()>(dlsym(library, "opscope_backend"));
    const OpscopeBackend* table = entry != nullptr ? entry() : nullptr;
    if (table == nullptr) {
        fail(fmt::format("{} is not an Opscope backend", quote(path)), "export opscope_backend() from it");
    }
    constexpr std::size_t kFirstTableSize = offsetof(OpscopeBackend, release) + sizeof(table->release);
    if (table->struct_size < kFirstTableSize || table->abi_version != OPSCOPE_ABI_VERSION) {
        fail(fmt::format("{} was not built for version {} of the plugin interface", quote(path), OPSCOPE_ABI_VERSION),
             "build it against this Opscope's headers");
    }
    if (table->name == nullptr || table->create == nullptr || table->destroy == nullptr || table->claim == nullptr ||
        table->compile == nullptr || table->run == nullptr || table->release == nullptr) {
        fail(fmt::format("{} leaves part of its OpscopeBackend table null", quote(path)), "fill in every field");
    }
    return *table;
}

std::string pluginVersion(const std::string& nameOrPath) {
    const char* text = loadPlugin(nameOrPath).version;
    return text != nullptr ? text : "";
}

std::vector<BackendStatus> listBackends() {
    std::vector<BackendStatus> backends{{.name = kReferenceBackend, .version = version(), .available = true}};
    for (const std::string& name : pluginNames()) {
        BackendStatus& status = backends.emplace_back(BackendStatus{.name = name, .path = locate(name)});
        try {
            status.version = preloadOf(name).empty() ? pluginVersion(name) : pluginVersionInWorker(name);
            status.available = true;
        } catch (const Error& error) {
            status.reason = error.diagnostic().cause + "; " + error.diagnostic().remedy;
        }
    }
    return backends;
}

std::string defaultOptimisedBackend() {
    for (const std::string& name : pluginNames()) {
        if (!locate(name).empty()) return name;
    }
    fail("no optimised backend is installed", kBundled.front().howToGet);
}

}  // namespace opscope
