#!/bin/sh
# Writes data/orders.csv: three made-up orders a day from 1 February to 10 March 2024.
set -eu
cd "$(dirname "$0")"
mkdir -p data

id=0
{
  echo order_id,ordered_at,amount
  for month in 2:29 3:10; do
    day=1
    while [ "$day" -le "${month#*:}" ]; do
      for hour in 9 14 20; do
        id=$((id + 1))
        printf '%d,2024-%02d-%02d %02d:00:00,%d\n' "$id" "${month%:*}" "$day" "$hour" \
          $((10 + id * 37 % 90))
      done
      day=$((day + 1))
    done
  done
} >data/orders.csv
