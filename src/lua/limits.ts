/** A step is one instruction, or one turn of a loop inside the interpreter or a library function. */
export const STEP_LIMIT = 20_000_000;
/** All the strings, tables and functions that one call makes, kept or not. */
export const MEMORY_LIMIT_MIB = 96;
/** Values on Lua's stack. Call frames are not counted as memory, so this is what bounds them. */
export const STACK_LIMIT = 100_000;

// A script meets the limits above long before these two, which are for a fault in the counting.
/** The thread's real heap. */
export const HEAP_BACKSTOP_MIB = 4 * MEMORY_LIMIT_MIB;
/** Processor time, and not time on the clock, so a process that is kept waiting comes no closer to it. */
export const CPU_BACKSTOP_SECONDS = 60;
