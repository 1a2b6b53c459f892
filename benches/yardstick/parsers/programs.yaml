# Parses, prints and minifies a JSON document.
- name: cjson
  package: {registry: debian, name: cjson, version: 1.7.15}
  sources: [cJSON.c]
  inputs: {"-": tests/json-patch-tests/tests.json}

# Parses a play in XML and prints it again.
- name: tinyxml2
  package: {registry: debian, name: tinyxml2, version: 9.0.0}
  sources: [tinyxml2.cpp]
  inputs: {play.xml: resources/dream.xml}

# Parses a device's settings in YAML and emits them again.
- name: libyaml
  package: {registry: debian, name: libyaml, version: 0.2.5}
  sources: [src/api.c, src/emitter.c, src/parser.c, src/reader.c, src/scanner.c, src/writer.c]
  includes: [include]
  flags: [-DYAML_VERSION_MAJOR=0, -DYAML_VERSION_MINOR=2, -DYAML_VERSION_PATCH=5, -DYAML_VERSION_STRING="0"]
  inputs: {"-": libyaml.txt}

# Parses a stream of HTTP requests and their URLs.
- name: http-parser
  package: {registry: debian, name: http-parser, version: 2.9.4}
  sources: [http_parser.c]
