# The pools of paper.yaml at a size for two cores: 12 programs, and 60 candidates for each search.
baseline: stock
objective: instructions
space: sequences
selection: coverage
programs: 12
pools:
  - name: rank
    search:
      strategy: genetic
      genetic:
        {selection: rank, population: 15, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    budget: {evaluations: 60}
  - name: tournament
    search:
      strategy: genetic
      genetic:
        {selection: tournament, population: 15, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    budget: {evaluations: 60}
  - name: random
    search: {strategy: random}
    budget: {evaluations: 60}
    keep: 60
  - name: annealing
    search:
      strategy: annealing
      # It cools as far in 60 steps as the full size does in 500.
      annealing: {temperature: 0.5, cooling: 0.65}
    budget: {evaluations: 60}
  - name: union
    of: [rank, tournament, random, annealing]
