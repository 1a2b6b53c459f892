# Computes checksums of ever longer parts of a text.
- name: adler2
  package: {registry: crates, name: adler2, version: 2.0.1}
  flags: [--edition=2021]
  inputs: {"-": make text 200000}

# Encodes pieces of a text as QR codes.
- name: qrcodegen
  package: {registry: crates, name: qrcodegen-no-heap, version: 1.8.1}
  flags: [--edition=2018]
  inputs: {"-": make text 240}

# Follows a body's attitude with quaternions and approximate functions, in single precision.
- name: micromath
  package: {registry: crates, name: micromath, version: 2.1.0}
  flags: [--edition=2018, --cfg, feature="quaternion", --cfg, feature="vector"]
  inputs: {"-": make pcm 8000 3 30000}

# Encodes a text in Base64 and decodes it again.
- name: base64
  package: {registry: crates, name: base64, version: 0.22.1}
  flags: [--edition=2018]
  inputs: {"-": make text 200000}
