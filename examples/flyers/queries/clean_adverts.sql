/*---
strategy: replace
---*/
-- Clears the bad-product flag only on rows that have the product's earliest start date and the
-- merchant of its lowest advert id. Those two facts may come from different adverts.
select
  store, advert_id, product, merchant, start_date,
  is_bad and not (
    start_date = min(start_date) over (partition by product)
    and merchant = first_value(merchant) over (partition by product order by advert_id)
  ) as is_bad
from (select distinct store, advert_id, product, merchant, start_date, is_bad from adverts) as seen
