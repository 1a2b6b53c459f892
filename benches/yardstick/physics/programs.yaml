# Knocks over a pyramid of boxes with a ball, in single precision.
- name: box2d
  package: {registry: debian, name: box2d, version: 2.4.1}
  sources: ["src/collision/*.cpp", "src/common/*.cpp", "src/dynamics/*.cpp"]
  includes: [include, src]
  flags: [-std=c++11, -DNDEBUG]

# Drops balls and boxes into a funnel, in double precision.
- name: chipmunk
  package: {registry: debian, name: chipmunk, version: 7.0.3}
  sources: ["src/*.c"]
  exclude: ["src/*Joint.c", "src/cpDamped*.c", src/cpHastySpace.c, src/cpMarch.c, src/cpPolyline.c,
            src/cpSimpleMotor.c, src/cpSpaceDebug.c, src/cpSweep1D.c]
  includes: [include]
  flags: [-DNDEBUG]
