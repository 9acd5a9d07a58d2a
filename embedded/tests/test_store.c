#include <stdio.h>

#include "host_board.h"
#include "store.h"

/* What the queue has promised. An operation that was cut short may have happened, or not. */
static uint32_t committed, acknowledged;
static enum { NOTHING, PUSHING, ACKNOWLEDGING } under_way;
static store queue;

static reading numbered(uint32_t sequence) {
    return (reading){sequence, ~sequence, 7 * sequence, {(int32_t)sequence, -1, 0, 5}, {0, 1, 0, 0}, 2};
}

static bool push(void) {
    reading added = numbered(committed + 1);
    under_way = PUSHING;
    bool is_stored = store_push(&queue, &added);
    under_way = NOTHING;
    assert(added.sequence == committed + 1);
    committed += is_stored;
    return is_stored;
}

static bool pop(void) {
    reading oldest, expected = numbered(acknowledged + 1);
    assert(store_count(&queue) == committed - acknowledged);
    assert(store_peek(&queue, &oldest) == (committed > acknowledged));
    if (committed == acknowledged) return false;
    assert(memcmp(&oldest, &expected, sizeof oldest) == 0);
    under_way = ACKNOWLEDGING;
    store_acknowledge(&queue);
    under_way = NOTHING;
    acknowledged++;
    return true;
}

static void recover(void) {
    store_open(&queue);
    assert(queue.last_sequence == committed ||
           (under_way == PUSHING && queue.last_sequence == committed + 1));
    committed = queue.last_sequence;
    reading oldest;
    /* A cut erase can wipe the last mark and leave its reading, which is then sent once more. */
    while (under_way == PUSHING && store_peek(&queue, &oldest) && oldest.sequence <= acknowledged) {
        reading expected = numbered(oldest.sequence);
        assert(memcmp(&oldest, &expected, sizeof oldest) == 0);
        store_acknowledge(&queue);
    }
    if (under_way == ACKNOWLEDGING && queue.acknowledged_sequence == acknowledged + 1) acknowledged++;
    assert(queue.acknowledged_sequence == acknowledged);
}

/* Fills the queue, empties it, and goes round the ring several times. */
static void work(void) {
    static const int bursts[][2] = {{1, 1}, {7, 3}, {20, 1}, {2, 4}, {3, 20}, {9, 8}, {12, 5}, {6, 6}};
    for (size_t i = 0; i < sizeof bursts / sizeof *bursts; i++) {
        for (int n = 0; n < bursts[i][0]; n++) push();
        for (int n = 0; n < bursts[i][1]; n++) pop();
    }
}

static bool is_cut_after(long writes) {
    host.writes_until_cut = writes;
    if (setjmp(host.power_cut)) {
        recover();
        return true;
    }
    work();
    host.writes_until_cut = 0;
    return false;
}

static void start(uint8_t fill) {
    host_reset(fill);
    committed = acknowledged = 0;
    store_open(&queue);
}

static long survives_a_cut_at_every_write(unsigned finished_share, uint8_t fill) {
    for (long writes = 1;; writes++) {
        start(fill);
        host.finished_share = finished_share;
        if (!is_cut_after(writes)) return writes - 1;
        for (int again = 0; again < 6; again++) is_cut_after(1 + host_random() % 40);
        work();
        while (pop()) {}
        assert(push() && pop());
    }
}

static void a_full_queue_keeps_what_is_unacknowledged(void) {
    start(0xFF);
    while (push()) {}
    assert(committed == SECTORS * SECTOR_SLOTS);
    recover();
    for (int i = 0; i < SECTOR_SLOTS; i++) assert(!push() && pop());
    assert(push());
}

static void a_decayed_reading_is_passed_over(void) {
    reading oldest;
    start(0xFF);
    assert(push() && push());
    host.flash[3] ^= 4;
    assert(store_peek(&queue, &oldest) && oldest.sequence == 2);
}

int main(void) {
    static const unsigned shares[] = {0, 3, 20, 50, 97, 100};
    a_full_queue_keeps_what_is_unacknowledged();
    a_decayed_reading_is_passed_over();
    long cuts = 0;
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        cuts += survives_a_cut_at_every_write(shares[i], 0xFF) + survives_a_cut_at_every_write(shares[i], 0);
    assert(cuts > 3000);
    printf("recovered from %ld power cuts, each followed by more\n", cuts);
}
