/*---
strategy: window
every: month
period_column: month
---*/
-- It reads only the snapshots, so nothing that happens to an order later can move a month's figure.
with counts as (
  select
    'shipped within SLA' as metric,
    count(*) filter (shipped_at <= placed_at + to_hours(@sla_hours)) as orders,
    count(shipped_at) as out_of
  from order_snapshots@
  union all
  select 'cancelled', count(*) filter (status = 'cancelled'), count(*)
  from order_snapshots@
  union all
  select 'escalated', (select count(*) from escalation_snapshots@), count(*)
  from order_snapshots@
)
select
  metric, orders, out_of, round(100 * orders / out_of, 1) as percent, goal, target,
  case goal
    when 'at least' then 100 * orders >= target * out_of
    else 100 * orders <= target * out_of
  end as met
from counts
join targets using (metric)
-- A month whose snapshot was missed has no figures.
where out_of > 0
order by metric
