#include <gtest/gtest.h>

#include <QApplication>

#include "shell/theme.h"

int main(int argc, char** argv) {
    ::testing::InitGoogleTest(&argc, argv);
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    opscope::viewer::applyTheme(false);
    return RUN_ALL_TESTS();
}
