# Runs a JavaScript program that summarises a log and finds routes.
- name: mujs
  package: {registry: debian, name: mujs, version: 1.3.2}
  sources: ["js*.c", main.c, regexp.c, utf.c]
  args: [script.js]
  inputs: {script.js: mujs.js}

# Runs a Tcl script that counts words and computes a checksum.
- name: jimtcl
  package: {registry: debian, name: jimtcl, version: "0.81"}
  sources: [autosetup/jimsh0.c]
  args: [script.tcl]
  inputs: {script.tcl: jimtcl.tcl, text: make text 2500}
