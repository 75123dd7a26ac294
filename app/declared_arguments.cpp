#include "declared_arguments.h"

namespace opscope::cli {
namespace {

struct Listener final : Arguments {
    void required(const char* names, std::string& /*target*/, const char* help) override {
        heard.push_back({names, "FILE", help, true});
    }
    void words(const char* name, std::vector<std::string>& /*target*/, const char* help) override {
        heard.push_back({name, "FILE", help, true, true});
    }
    void flag(const char* names, bool& /*target*/, const char* help) override { heard.push_back({names, "", help}); }
    void text(const char* names, const char* form, std::string& /*target*/, const char* help) override {
        heard.push_back({names, form, help});
    }
    void count(const char* names, int& /*target*/, int /*most*/, const char* help) override {
        heard.push_back({names, "N", help});
    }
    void number(const char* names, std::uint64_t& /*target*/, const char* help) override {
        heard.push_back({names, "N", help});
    }
    void seconds(const char* names, double& /*target*/, const char* help) override {
        heard.push_back({names, "SECONDS", help});
    }
    void list(const char* names, const char* form, char marker, std::vector<std::string>& /*target*/,
              const char* help) override {
        heard.push_back({names, form, help, false, true, marker});
    }

    std::vector<DeclaredArgument> heard;
};

}  // namespace

std::vector<DeclaredArgument> declaredBy(Command& command) {
    Listener listener;
    command.declare(listener);
    return std::move(listener.heard);
}

}  // namespace opscope::cli
