/*---
strategy: append
period_column: day
---*/
-- What was known of each day when it was logged. Late orders are reported, and change no entry.
select count(*) as orders, count(*) filter (status = 'declined') as declined
from orders@
