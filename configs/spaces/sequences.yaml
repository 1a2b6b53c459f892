# Sequences of 40 of the passes that -O3 runs, in place of its order, as Queiroz and da Silva
# (CLEI 2015) searched them.
per: program
sequences:
  instead:
    length: 40
    passes:
      - adce
      - aggressive-instcombine
      - alignment-from-assumptions
      - argpromotion
      - bdce
      - called-value-propagation
      - callsite-splitting
      - constmerge
      - constraint-elimination
      - correlated-propagation
      - deadargelim
      - div-rem-pairs
      - dse
      - early-cse
      - float2int
      - function-attrs
      - globaldce
      - globalopt
      - gvn
      - indvars
      - inferattrs
      - inline
      - instcombine
      - instsimplify
      - ipsccp
      - jump-threading
      - loop-deletion
      - loop-distribute
      - loop-idiom
      - loop-instsimplify
      - loop-load-elim
      - loop-mssa(licm)
      - loop-mssa(simple-loop-unswitch<nontrivial>)
      - loop-rotate
      - loop-simplifycfg
      - loop-sink
      - loop-unroll
      - loop-unroll-full
      - loop-vectorize
      - mem2reg
      - memcpyopt
      - mldst-motion
      - reassociate
      - sccp
      - simplifycfg
      - slp-vectorizer
      - speculative-execution
      - sroa
      - tailcallelim
      - vector-combine
