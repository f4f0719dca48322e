#include "calibrate/shelf.h"

#include <bit>

namespace npuc {

StatusOr<Shelf::Ticket> Shelf::Put(Array array) {
  const uint64_t size = array.bytes.size();
  if (size <= room_) {
    room_ -= size;
    return Ticket{std::move(array), size};
  }
  if (!file_) {
    ABSL_ASSIGN_OR_RETURN(file_, File::CreateScratch());
  }
  std::vector<uint64_t>& slots = free_[std::bit_ceil(size)];
  if (slots.empty()) slots.push_back(std::exchange(end_, end_ + std::bit_ceil(size)));
  const uint64_t offset = slots.back();
  slots.pop_back();
  ABSL_RETURN_IF_ERROR(file_->WriteAt(offset, AsBytes(array.bytes)));
  return Ticket{{array.dtype, std::move(array.dims)}, size, offset};
}

StatusOr<Array> Shelf::Take(Ticket ticket) {
  if (!ticket.offset) {
    room_ += ticket.size;
    return std::move(ticket.array);
  }
  free_[std::bit_ceil(ticket.size)].push_back(*ticket.offset);
  return Array::Read(
      Tensor::FromFile(ticket.array.dtype, std::move(ticket.array.dims), file_, *ticket.offset));
}

}  // namespace npuc
