/* Names that newlib's start-up code expects from GNU ld's own script, and that lld lacks. */
PROVIDE(__bss_start__ = __bss_start);
PROVIDE(__bss_end__ = _end);
PROVIDE(__end__ = _end);
