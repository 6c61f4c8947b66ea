/* The interpreter for slots of WIDTH vectors, as the function RUN. A function with computed jumps
 * cannot be inlined, so interpreter.c includes this file once for each width. */

/* All inputs are read before any output is written. */
static void RUN(const tfrt_vector_machine *machine, size_t turns) {
  static const void *const handlers[] = {[TFRT_OPCODE_STOP] = &&stop,
                                         [TFRT_OPCODE_LOAD_A] = &&load_a,
                                         TFRT_VECTOR_UNARY_OPS(UNARY_ENTRY)
                                             TFRT_VECTOR_BINARY_OPS(BINARY_ENTRIES)};
  const tfrt_vector_instruction *next = machine->code;
  const tfrt_vector_port *ports = machine->ports;
  size_t inputs = machine->input_count;
  vf32 *slots = (vf32 *)(void *)machine->slots, last[WIDTH] = {{0}};
  for (size_t i = 0; i < inputs; i++) load_slot(ports[i], WIDTH, slots + i * WIDTH);
  DISPATCH
  TFRT_VECTOR_UNARY_OPS(UNARY_HANDLER)
  TFRT_VECTOR_BINARY_OPS(BINARY_HANDLERS)
load_a:
  EACH_VECTOR last[v] = SLOT(a);
  next++;
  DISPATCH
stop:
  if (--turns) {
    feed_back(machine, WIDTH, slots);
    next = machine->code;
    DISPATCH
  }
  for (size_t i = inputs, end = inputs + machine->output_count; i < end; i++) {
    store_slot(slots + i * WIDTH, WIDTH, ports[i]);
  }
}

#undef RUN
#undef WIDTH
