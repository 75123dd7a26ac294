#include "capped.h"

#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

void cap(int resource, rlim_t most) {
    const rlimit limit{most, most};
    if (::setrlimit(resource, &limit) != 0) ::_exit(126);
}

std::string withFolders(const std::string& path) {
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    return path;
}

}  // namespace

std::string Capped::put(const std::string& name, const std::string& contents) const {
    writeFile(withFolders(folder.file(name)), contents);
    return name;
}

void Capped::link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, withFolders(folder.file(name)));
}

Ending Capped::run(const Names& arguments) const {
    Names words{"env"};
    words.insert(words.end(), environment.begin(), environment.end());
    words.push_back(buildPath("bin/opscope"));
    words.insert(words.end(), arguments.begin(), arguments.end());
    // Each thread of a matrix product takes address space, so the cap would depend on the machine's cores.
    if (arguments[0] == "run" || arguments[0] == "compare") words.insert(words.end(), {"--threads", "1"});
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);

    const pid_t child = ::fork();
    if (child == 0) {
        if (!kSanitized) cap(RLIMIT_AS, rlim_t{2} << 30);
        cap(RLIMIT_CPU, kSanitized ? 200 : 20);
        cap(RLIMIT_FSIZE, rlim_t{64} << 20);
        cap(RLIMIT_CORE, 0);
        ::alarm(250);  // Waiting on a pipe takes no CPU time.
        if (::chdir(folder.path().c_str()) != 0) ::_exit(126);
        ::dup2(::creat("stdout", 0600), STDOUT_FILENO);
        ::dup2(::creat("stderr", 0600), STDERR_FILENO);
        ::execvp(pointers[0], pointers.data());
        ::_exit(127);
    }
    int status = 0;
    EXPECT_EQ(::waitpid(child, &status, 0), child);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), readFile(folder.file("stdout")),
            readFile(folder.file("stderr"))};
}

Ending Capped::expectFine(const Names& arguments) const {
    Ending ending = run(arguments);
    EXPECT_EQ(ending.status, 0) << ::testing::PrintToString(arguments) << ending.err;
    return ending;
}

void Capped::expectRefusal(const Names& arguments, const std::string& part) const {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    const Ending ending = run(arguments);
    EXPECT_EQ(ending.status, 2) << ending.out << ending.err;
    EXPECT_TRUE(contains(ending.err, part));
}

void Capped::expectRefusedOnOpening(const std::string& model, const std::string& part) const {
    for (const char* command : {"info", "run", "compare", "memory"}) expectRefusal({command, model}, part);
    expectRefusal({"diff", model, model}, part);
    expectRefusal({"conv", model, "--node", "#0"}, part);
    expectRefusal({"export", model, "-o", "out.opscope"}, part);
}

void Capped::expectRefusedOnRunning(const std::string& model, const std::string& part) const {
    expectFine({"info", model});
    expectRefusal({"run", model}, part);
    expectRefusal({"compare", model, "--backend", "onednn"}, part);
    expectRefusal({"diff", model, model, "--run"}, part);
}

Bytes typedInput(const std::string& name, const Shape& shape) {
    std::vector<Bytes> dims;
    for (const std::int64_t size : shape) dims.push_back(number(1, size));
    return nested(11, valueInfo(name, dims));
}

Bytes untyped(int field, const std::string& name) {
    return nested(field, nested(1, name));
}

Bytes integers(const std::string& name, const Shape& shape, const std::vector<std::int64_t>& values) {
    return weight(name, 7, shape, nested(7, varints(values)));
}

Bytes fromXToY(const Bytes& graph, const Bytes& more) {
    return model(graph + typedInput("x", {1}) + untyped(12, "y"), more);
}

}  // namespace opscope::test::wire
