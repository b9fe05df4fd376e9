/*---
# The URL names no period, so each day is captured once, and a missed one is a gap.
fetch:
  url: http://127.0.0.1:${FLYERS_PORT}/stores/@store/adverts
  columns: { advert_id: bigint, product: text, merchant: text, start_date: date, is_bad: boolean }
for_each: { store: [north, south, east, west, centre] }
period_column: loaded_on
checks: { not_null: [advert_id] }
retries: 5
backoff: 1ms # leave this out for a real API
timeout: 1 minute
---*/
select advert_id, product, merchant, start_date, is_bad from @file
