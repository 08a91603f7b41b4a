"""The stated limits on input. `docs/reference.md` lists them; each is far above what real archives hold."""

PICTURE_PIXELS = 16384 * 8704
DURATION_SECONDS = 48 * 3600
SIDECAR_BYTES = 64 * 2**20
CATALOG_BYTES = 2**30
DESCRIPTION_CHARACTERS = 100_000
QUERY_CHARACTERS = 2000
RESULTS = 10_000
SUMMARY_MOMENTS = 200
LINKS_PER_MOMENT = 50
