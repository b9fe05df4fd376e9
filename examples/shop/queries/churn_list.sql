/*---
strategy: replace
---*/
-- Rebuilt each day, and whenever customer_spend changes.
select customer_id, spend, cast(last_order as date) as last_order
from customer_spend
where last_order < @run_date - @churn_days * interval '1 day'
order by customer_id
