"""What one request may bring."""

MAX_BODY = 64 * 2**20
MAX_UPLOAD_PIXELS = 110_000_000  # a 100-megapixel camera's
MAX_PAGE = 1000
MAX_OFFSET = 20_000
MAX_BATCH = 64  # queries or images
MAX_PARTS = 32  # of one query
MAX_BATCH_PARTS = 256
DEFAULT_QUEUE = 128
UPLOAD_SECONDS = 120
SHARD_SECONDS = 60.0  # Ray takes up to half of this to notice that a node has died.
