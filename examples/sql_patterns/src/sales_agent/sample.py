"""Two years of made-up sales, for trying the agent out."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

# SQLite keeps these comments, so they reach the model with the schema.
_SCHEMA = """
CREATE TABLE stores (
    id INTEGER PRIMARY KEY,
    city TEXT NOT NULL,  -- 门店所在城市
    region TEXT NOT NULL  -- 大区：华东、华北、华南、西南
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT NOT NULL,  -- 品类：咖啡、茶叶、器具
    price INTEGER NOT NULL  -- 标价，单位为元
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    ordered_on TEXT NOT NULL,  -- YYYY-MM-DD
    store_id INTEGER NOT NULL REFERENCES stores,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    amount INTEGER NOT NULL,  -- 折后实付金额，单位为元
    status TEXT NOT NULL  -- 已完成、已退款；销售额只计已完成的订单
);
"""
_REGIONS = {"华东": "上海 杭州 南京", "华北": "北京 天津", "华南": "广州 深圳", "西南": "成都 重庆"}
_PRICES = {
    "咖啡": {"云南咖啡豆": 88, "挂耳咖啡": 45, "冷萃咖啡液": 69},
    "茶叶": {"龙井": 168, "普洱": 228, "茉莉花茶": 58},
    "器具": {"手冲壶": 199, "磨豆机": 459, "盖碗": 79},
}
_FIRST_DAY, _DAYS, _ORDERS = date(2024, 1, 1), 731, 5000


def sample_database(path: Path) -> Path:
    """`path`, which is made and filled unless it exists."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(f"BEGIN; {_SCHEMA}")
            _fill(connection)
    return path


def _fill(connection: sqlite3.Connection) -> None:
    stores = [(city, region) for region, cities in _REGIONS.items() for city in cities.split()]
    products = [(name, kind, price) for kind in _PRICES for name, price in _PRICES[kind].items()]
    connection.executemany("INSERT INTO stores VALUES (NULL, ?, ?)", stores)
    connection.executemany("INSERT INTO products VALUES (NULL, ?, ?, ?)", products)
    dice = random.Random(1)
    for days in sorted(dice.choices(range(_DAYS), k=_ORDERS)):
        day = (_FIRST_DAY + timedelta(days)).isoformat()
        store, product = dice.randrange(len(stores)), dice.randrange(len(products))
        quantity = dice.randint(1, 6)
        amount = round(products[product][2] * quantity * dice.choice([1, 1, 0.9, 0.8]))
        status = "已退款" if dice.random() < 0.05 else "已完成"
        connection.execute(
            "INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (day, store + 1, product + 1, quantity, amount, status),
        )
