# The five pools that Queiroz and da Silva (CLEI 2015) compared, at their size.
baseline: stock
objective: instructions
space: sequences
selection: coverage
pools:
  - name: rank
    search:
      strategy: genetic
      genetic:
        {selection: rank, population: 60, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    # The search ends by itself, long before this.
    budget: {evaluations: 100000}
  - name: tournament
    search:
      strategy: genetic
      genetic:
        {selection: tournament, population: 60, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    budget: {evaluations: 100000}
  - name: random
    search: {strategy: random}
    budget: {evaluations: 500}
    keep: 500
  - name: annealing
    search:
      strategy: annealing
      annealing: {temperature: 0.5, cooling: 0.95}
    budget: {evaluations: 500}
  - name: union
    of: [rank, tournament, random, annealing]
