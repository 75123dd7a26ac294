#pragma once

#include <functional>
#include <string>
#include <vector>

class QIcon;
class QLabel;
class QWidget;

namespace opscope::viewer {

struct Example;

QIcon logo();
QLabel* logoLabel(int size, QWidget* parent);

struct WelcomeChoices {
    std::vector<std::string> recentFiles;
    std::function<void()> browse;
    std::function<void(const std::string&)> openFile;
    std::function<void(const Example&)> openExample;
};

/// What the window shows before it has a document.
QWidget* makeWelcome(const WelcomeChoices& choices, QWidget* parent);

}  // namespace opscope::viewer
