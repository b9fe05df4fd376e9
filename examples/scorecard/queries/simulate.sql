/*---
strategy: script
start: 2024-01-01
end: 2024-03-01
---*/
-- Stands in for the order system: a day of made-up business, which changes rows in place.
create schema if not exists live;
create table if not exists live.orders (
  order_id int, placed_at timestamptz, status text, shipped_at timestamptz
);
create table if not exists live.escalations (order_id int, opened_at timestamptz, status text);

-- Ten orders a day. The last is placed at 23:00, when it is already tomorrow in UTC.
insert into live.orders
select 10 * (@start_date - date '2024-01-01') + n, @start + to_hours(3 + 2 * n), 'open', null
from generate_series(1, 10) as series(n);

update live.orders set status = 'cancelled' where placed_at >= @start and order_id % 13 = 0;

update live.orders
set status = 'shipped', shipped_at = placed_at + to_hours(12 + order_id * 7 % 45)
where status = 'open' and order_id % 13 <> 0
  and placed_at + to_hours(12 + order_id * 7 % 45) < @end;

insert into live.escalations
select order_id, placed_at, 'open' from live.orders where placed_at >= @start and order_id % 17 = 0;

update live.escalations set status = 'resolved' where opened_at < @end - interval 3 days;

-- An order that was cancelled in January is reopened.
update live.orders set status = 'open' where order_id = 13 and @start_date = date '2024-02-10';
