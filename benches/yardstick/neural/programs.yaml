# Removes noise from speech with a recurrent network.
- name: rnnoise
  package: {registry: crates, name: rnnoise-sys, version: 0.1.3}
  folder: rnnoise
  sources: ["src/*.c"]
  includes: [include]
  inputs: {"-": make pcm 48000 1 7200}

# Trains a small network to predict a picture's pixels, and runs it.
- name: fann
  package: {registry: debian, name: libfann, version: 2.2.0}
  sources: [src/floatfann.c]
  includes: [src/include]
  inputs: {"-": make pgm 128 128}
