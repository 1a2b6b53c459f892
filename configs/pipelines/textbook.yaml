# The optimisations of a compiler course, and nothing else: a baseline to learn from and to extend.
level: O2
disable: [all]
enable: [cortune-unfuse] # And with it all that results depend on.
passes:
  - sroa # Variables become values, which propagates copies.
  - sccp # Constant folding and propagation
  - early-cse<memssa> # Common subexpressions
  - instcombine # Peephole rules
  - simplifycfg
  - loop-rotate
  - licm # Hoisting
  - indvars
  - loop-unroll<O2;runtime>
  - gvn # Common subexpressions across blocks
  - instcombine
  - adce # Dead code
  - simplifycfg
