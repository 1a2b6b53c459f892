# Like default.yaml, but it starts from the Cortex-A8's ten and so searches less.
space:
  extends: default
  without: [options.unroll-count]
pools:
  - name: adapted
    ten: cortex-a8
    search: {strategy: guided}
    budget: {evaluations: 25}
    programs: 8
    merges: 4
