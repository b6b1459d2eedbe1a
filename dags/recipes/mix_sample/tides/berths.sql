-- The berths that stay afloat at the lowest tide of the month.
SELECT berth.name, berth.depth + MIN(tide.height) AS least_depth
FROM berth, tide
WHERE tide.day BETWEEN :first_day AND :last_day
GROUP BY berth.name, berth.depth
HAVING berth.depth + MIN(tide.height) > 1.5;
