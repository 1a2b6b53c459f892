# Builds a k-d tree of points and finds nearest neighbours in it.
- name: nanoflann
  package: {registry: debian, name: nanoflann, version: 1.4.3}
  includes: [include]
  flags: [-std=c++17, -DNDEBUG]

# Counts the words of a text in a hash map and ranks them.
- name: sparsehash
  package: {registry: debian, name: sparsehash, version: 2.0.3}
  includes: [src]
  flags: [-std=c++17, -DNDEBUG]
  inputs: {"-": make text 200000}
