# The default for Cortex-A8: LLVM's order with every pass of the plugin. The passes read the core's
# timings from ../cores/cortex-a8.yaml.
level: O3
