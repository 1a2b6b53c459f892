# The default for Cortex-A9: LLVM's order with every pass of the plugin. The passes read the core's
# timings from ../cores/cortex-a9.yaml.
level: O3
