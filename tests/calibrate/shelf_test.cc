#include "calibrate/shelf.h"

#include "tests/testing/testing.h"

namespace npuc::testing {
namespace {

Array Seeded(int64_t size) { return {DType::kUint8, {size}, SeededBytes(size, size)}; }

TEST_CASE("a shelf gives back what it took, from memory or from its file") {
  Shelf shelf(1000);
  std::vector<Shelf::Ticket> tickets;
  for (const int64_t size : {600, 700, 0, 400, 900})
    tickets.push_back(Must(shelf.Put(Seeded(size))));
  CHECK(std::ranges::count_if(tickets, [](const auto& each) { return each.offset.has_value(); }) ==
        2);
  for (Shelf::Ticket& ticket : tickets) {
    const int64_t size = ticket.array.dims[0];
    const Array taken = Must(shelf.Take(std::move(ticket)));
    CHECK((taken == Seeded(size)));
  }
  CHECK(!Must(shelf.Put(Seeded(1000))).offset);
}

TEST_CASE("a growing array keeps its place in the shelf's file") {
  Shelf shelf(0);
  for (int64_t size = 513; size <= 1024; size += 100) {
    Shelf::Ticket ticket = Must(shelf.Put(Seeded(size)));
    CHECK(ticket.offset == 0);
    const Array taken = Must(shelf.Take(std::move(ticket)));
    CHECK((taken == Seeded(size)));
  }
}

}  // namespace
}  // namespace npuc::testing
