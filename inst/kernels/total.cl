// The second stage of every sum: adds partials[part][output] over parts, in a fixed order.
// `lanes` work-items, a power of two, share each output.
KERNEL total(global const wide* restrict partials, int parts, int outputs, int lanes,
             global wide* restrict totals, int first_total) {
  local wide sums[GROUP];
  const int item = get_local_id(0);
  const int width = GROUP / lanes;
  const int output = get_group_id(0) * width + item % width;

  wide sum = widen(0);
  if (output < outputs) {
    for (int part = item / width; part < parts; part += lanes) {
      sum = wide_add(sum, partials[(long)part * outputs + output]);
    }
  }
  sums[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < width && output < outputs) {
    for (int i = 1; i < lanes; ++i) sum = wide_add(sum, sums[i * width + item]);
    totals[first_total + output] = sum;
  }
}
