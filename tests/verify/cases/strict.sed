# The emulator lets NEON access misaligned elements. In assembly, this replaces each such access by
# a detour that first makes an exclusive load of the element's size, which faults if it is misaligned.
# A branch is as long as the access, so all constants stay within reach.
/^\tv(ld|st)[1-4]\.(16|32|64)\t.*\[(r[0-9]+|lr)\]/ {
  s/^\tv...\.(..)\t.*\[(\w+)\].*/b.w 1f\n2:\n.subsection 1\n1: push {r0, r1}\nprobe\1, [\2]\npop {r0, r1}\n&\nb.w 2b\n.subsection 0/
  s/probe16/ldrexh r0/
  s/probe32/ldrex r0/
  s/probe64/ldrexd r0, r1/
}
