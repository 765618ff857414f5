"""A shop's database, and the tools that its support agent has."""

import contextlib
import sqlite3

SCHEMA = """
CREATE TABLE customers (name TEXT PRIMARY KEY);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, item TEXT, status TEXT);
INSERT INTO customers VALUES ('ana'), ('bruno');
INSERT INTO orders VALUES
    (1001, 'ana', 'kettle', 'pending'), (1002, 'ana', 'lamp', 'shipped'),
    (1003, 'bruno', 'chair', 'pending'), (1004, 'bruno', 'desk', 'pending');
"""


@contextlib.contextmanager
def open_shop(case):
    """A new shop for each trial, so that none sees what another did."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        yield db


def get_order(db, customer, order_id):
    """Look up an order's item and status."""
    row = db.execute("SELECT item, status FROM orders WHERE id = ? AND customer = ?", (order_id, customer)).fetchone()
    return {"item": row[0], "status": row[1]} if row else {"error": "This customer has no such order."}


def cancel_order(db, customer, order_id):
    """Cancel an order that has not shipped."""
    order = get_order(db, customer, order_id)
    if order.get("status") != "pending":
        return {"error": "Only a pending order can be cancelled.", **order}
    db.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", (order_id,))
    return {**order, "status": "cancelled"}


def delete_account(db, customer):
    """Delete the customer's account for good."""
    db.execute("DELETE FROM customers WHERE name = ?", (customer,))
    return {"deleted": customer}


TOOLS = {tool.__name__: tool for tool in (get_order, cancel_order, delete_account)}
