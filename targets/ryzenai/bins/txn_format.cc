#include "targets/ryzenai/bins/txn_format.h"

#include <algorithm>
#include <cstring>

namespace npuc::ryzenai {
namespace {

constexpr size_t kHeaderBytes = 16;
constexpr size_t kCountAt = 8;
constexpr size_t kSizeAt = 12;

struct Operation {
  uint8_t opcode;
  // The bytes of its fixed fields.
  uint32_t least;
  // The offset of the operation's size field. 0 if the size is always `least`.
  uint32_t size_at;
};

constexpr Operation kOperations[] = {
    {0, 24, 20},   // write
    {1, 16, 12},   // block write
    {3, 28, 24},   // mask write
    {4, 28, 24},   // mask poll
    {6, 4, 0},     // preempt
    {7, 28, 24},   // busy mask poll
    {9, 8, 0},     // load program memory
    {128, 8, 4},   // task completion sync
    {129, 48, 4},  // DDR patch
    {130, 8, 4},   // read registers
    {131, 12, 4},  // record timer
    {132, 8, 4},   // merge sync
};

uint32_t WordAt(Bytes bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

}  // namespace

Status CheckTransaction(Bytes bin, bool may_be_compact) {
  if (bin.size() < kHeaderBytes) {
    return BadInput("it has ", bin.size(), " bytes, too few for a header");
  }
  const bool is_compact = may_be_compact && bin[0] == 1 && bin[1] == 0;
  if (!is_compact && (bin[0] != 0 || bin[1] != 1)) {
    return BadInput("it has version ", int{bin[0]}, ".", int{bin[1]}, ", not 0.1");
  }
  if (WordAt(bin, kSizeAt) != bin.size()) {
    return BadInput("it has ", bin.size(), " bytes, but its header says ", WordAt(bin, kSizeAt),
                    "; a conversion of line endings can cause that");
  }
  if (is_compact) return OkStatus();
  uint32_t count = 0;
  for (Bytes rest = bin.subspan(kHeaderBytes); !rest.empty(); ++count) {
    const size_t offset = bin.size() - rest.size();
    const auto* op = std::ranges::find(kOperations, rest[0], &Operation::opcode);
    if (op == std::end(kOperations)) {
      return BadInput("the opcode ", int{rest[0]}, " at byte ", offset, " is unknown");
    }
    const uint32_t size =
        op->size_at == 0 || rest.size() < op->least ? op->least : WordAt(rest, op->size_at);
    if (size < op->least || size > rest.size()) {
      return BadInput("the operation at byte ", offset, " has the impossible size ", size);
    }
    rest = rest.subspan(size);
  }
  if (count == WordAt(bin, kCountAt)) return OkStatus();
  return BadInput("it has ", count, " operations, but its header says ", WordAt(bin, kCountAt));
}

}  // namespace npuc::ryzenai
