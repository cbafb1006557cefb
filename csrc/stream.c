/* Sending codes from scratch memory to the buffer past the cache. Only whole lines can go that way: a line that is
 * written in part is first fetched. So the end of a stretch is held back, in case the next one continues it. */
#include "plan.h"

int64_t tio_lay_out_gaps(const tio_job *job, uint8_t *image, int64_t length, int64_t count, int64_t gap) {
    int bytes = job->element_bytes[TIO_TO];
    int64_t pitch = length * bytes + gap;
    for (int64_t row = 0; row < count; row++)
        for (int64_t at = length * bytes; at < pitch; at += bytes)
            tio_store_bits(image + row * pitch + at, job->layout.pad_bits, bytes);
    return pitch;
}

static void release(tio_streamer *streamer) {
    if (streamer->held)
        memcpy(streamer->end - streamer->held, streamer->line + TIO_LINE - streamer->held, (size_t)streamer->held);
    streamer->held = 0;
}

void tio_stream(tio_streamer *streamer, const tio_kernels *kernels, uint8_t *to, uint8_t *image, int64_t bytes) {
    if (to != streamer->end) release(streamer);
    int64_t held = streamer->held;
    if (held) memcpy(image - TIO_LINE, streamer->line, TIO_LINE);
    int64_t head = tio_min((int64_t)(-(uintptr_t)(to - held) % TIO_LINE), bytes);
    if (head) memcpy(to, image, (size_t)head);
    streamer->end = to + bytes;
    streamer->held = (held + bytes - head) % TIO_LINE;
    kernels->stream(to - held + head, image - held + head, held + bytes - head - streamer->held);
    memcpy(streamer->line, image + bytes - TIO_LINE, TIO_LINE);
}

void tio_stream_end(tio_streamer *streamer) {
    release(streamer);
    tio_end_streaming();
}
