//! The three services. Like many real ones they trust their callers, so most wrong values travel on unnoticed.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::tier::{Calls, Tier};
use crate::{
    routes::{Answer, Fields, field},
    store::{PRODUCTS, random_token},
};

const FIRST_ORDER: usize = 5001;
const FIRST_STOCK: i64 = 1_000_000;
const PAYMENT_KEY: &str = "sample-payment-key";

#[derive(Clone, Default)]
struct Records(Arc<Mutex<HashMap<String, Value>>>);

impl Records {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, id: &str) -> Answer<Value> {
        self.all().get(id).cloned().ok_or(StatusCode::NOT_FOUND)
    }
}

fn product((id, name): (u32, &str)) -> Value {
    json!({ "id": id, "name": name, "price": 3450 + (id % 100 - 1) * 725, "in_stock": true })
}

pub(super) fn catalogue(tier: &Tier) -> Router {
    let search = async |Query(query): Query<Fields>| {
        let wanted = field(&query, "q").to_lowercase();
        let found = PRODUCTS.into_iter().filter(|(_, name)| name.to_lowercase().contains(&wanted));
        Json(json!({ "products": found.map(|(id, name)| json!({ "id": id, "name": name })).collect::<Value>() }))
    };
    let one = async |Path(id): Path<u32>| {
        PRODUCTS.into_iter().find(|(known, _)| *known == id).map(product).map(Json).ok_or(StatusCode::NOT_FOUND)
    };
    let reserve = async |State(stock): State<Records>, Json(wanted): Json<Value>| {
        let mut stock = stock.all();
        let left = stock.entry(wanted["product"].to_string()).or_insert(json!(FIRST_STOCK));
        *left = json!(left.as_i64().unwrap_or_default() - wanted["quantity"].as_i64().unwrap_or_default());
        (StatusCode::CREATED, Json(json!({ "order": wanted["order"], "product": wanted["product"], "left": left })))
    };
    let routes = Router::new().route("/products", get(search)).route("/products/{id}", get(one));
    tier.serve(routes.route("/reservations", post(reserve)).with_state(Records::default()))
}

pub(super) fn payment(tier: &Tier) -> Router {
    let charge = async |State(charges): State<Records>, Json(asked): Json<Value>| {
        (asked["api_key"] == PAYMENT_KEY).then_some(()).ok_or(StatusCode::UNAUTHORIZED)?;
        let id = random_token();
        let charge = json!({
            "id": id, "order": asked["order"], "amount": asked["amount"], "currency": asked["currency"], "state": "paid",
        });
        charges.all().insert(id, charge.clone());
        Answer::Ok((StatusCode::CREATED, Json(charge)))
    };
    let one = async |State(charges): State<Records>, Path(id): Path<String>| charges.get(&id).map(Json);
    tier.serve(
        Router::new().route("/charges", post(charge)).route("/charges/{id}", get(one)).with_state(Records::default()),
    )
}

pub(super) fn orders(tier: &Tier) -> Router {
    let add_message = async |State(orders): State<Records>, Path(id): Path<String>, Json(sent): Json<Value>| {
        let mut orders = orders.all();
        let messages = orders.get_mut(&id).and_then(|order| order["messages"].as_array_mut());
        let messages = messages.ok_or(StatusCode::NOT_FOUND)?;
        messages.push(sent["text"].clone());
        Answer::Ok((StatusCode::CREATED, Json(json!({ "count": messages.len() }))))
    };
    let routes = Router::new().route("/orders", post(place_order)).route("/orders/{id}", get(order));
    tier.serve(routes.route("/orders/{id}/messages", post(add_message)).with_state(Records::default()))
}

async fn place_order(
    calls: Calls,
    State(orders): State<Records>,
    Json(asked): Json<Value>,
) -> Answer<(StatusCode, Json<Value>)> {
    let id = {
        let mut orders = orders.all();
        let id = FIRST_ORDER + orders.len();
        orders.insert(id.to_string(), json!({}));
        id
    };
    // The fee differs with the address, and is no copy of any value that the services trade.
    let distance: i64 = asked["address"].as_str().unwrap_or_default().bytes().map(i64::from).sum();
    let mut total = distance % 400 + if asked["delivery"] == "exp" { 900 } else { 400 };
    for item in asked["items"].as_array().into_iter().flatten() {
        let product = calls.get("catalogue", "/products/{id}", json!({ "id": item["product"] })).await?;
        total += product["price"].as_i64().unwrap_or_default() * item["quantity"].as_i64().unwrap_or_default();
        let wanted = json!({ "order": id, "product": item["product"], "quantity": item["quantity"] });
        // An order is taken even if its goods could not be put aside.
        let _ = calls.post("catalogue", "/reservations", wanted).await;
    }
    let charge =
        json!({ "order": id, "payer": asked["user"], "amount": total, "currency": "EUR", "api_key": PAYMENT_KEY });
    let charge = calls.post("payment", "/charges", charge).await?;
    let order = json!({
        "id": id, "user": asked["user"], "address": asked["address"], "total": total, "charge": charge["id"], "messages": [],
    });
    orders.all().insert(id.to_string(), order);
    Ok((StatusCode::CREATED, Json(json!({ "id": id, "total": total }))))
}

async fn order(calls: Calls, State(orders): State<Records>, Path(id): Path<String>) -> Answer<Json<Value>> {
    let mut order = orders.get(&id)?;
    let charge = calls.get("payment", "/charges/{id}", json!({ "id": order["charge"] })).await;
    order["payment"] = charge.map_or(json!("unknown"), |charge| charge["state"].clone());
    Ok(Json(order))
}
