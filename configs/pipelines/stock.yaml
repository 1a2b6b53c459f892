# clang's own -O3, with every pass of the plugin off.
level: O3
disable: [all]
