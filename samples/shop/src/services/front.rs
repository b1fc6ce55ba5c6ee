//! The front end. It keeps the sessions and the carts, and asks the services for all else.

use axum::{
    Form, Json, Router,
    extract::{Path, Query},
    http::HeaderMap,
    response::{Html, Redirect},
    routing::{get, post},
};
use serde_json::{Value, json};

use super::tier::{Calls, Tier};
use crate::{
    Order, Shop,
    routes::{self, Answer, Fields, Visitor, field},
    store::PRODUCTS,
};

pub(super) fn router(tier: &Tier) -> Router {
    let shop = Shop::default();
    let own = Router::new()
        .route("/", get(catalogue))
        .route("/search", get(catalogue))
        .route("/products/{id}", get(product))
        .route("/api/cart", post(add_to_cart))
        .route("/orders", post(place_order))
        .route("/orders/{id}", get(order))
        .route("/orders/{id}/messages", post(add_message));
    tier.serve(own.with_state(shop.clone())).fallback_service(routes::router(shop))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

async fn catalogue(calls: Calls, visitor: Visitor, Query(query): Query<Fields>) -> Answer<Html<String>> {
    let search = field(&query, "q");
    let found = calls.get("catalogue", "/products?q={q}", json!({ "q": search })).await?;
    let found =
        items(&found["products"]).map(|found| (found["id"].as_u64().unwrap_or_default() as u32, text(&found["name"])));
    Ok(visitor.pages().catalogue(search, &found.collect::<Vec<_>>()))
}

async fn product(calls: Calls, visitor: Visitor, Path(id): Path<u32>) -> Answer<Html<String>> {
    let product = calls.get("catalogue", "/products/{id}", json!({ "id": id })).await?;
    Ok(visitor.pages().product(id, text(&product["name"])))
}

async fn add_to_cart(calls: Calls, visitor: Visitor, headers: HeaderMap, item: Json<Value>) -> Answer<Json<Value>> {
    calls.get("catalogue", "/products/{id}", json!({ "id": item["product"] })).await?;
    routes::add_to_cart(visitor, headers, item).await
}

async fn place_order(calls: Calls, visitor: Visitor, Form(fields): Form<Fields>) -> Answer<Redirect> {
    visitor.check_form(&fields)?;
    let in_cart = visitor.items_in(field(&fields, "cart"))?;
    let quantity = |name: &str| in_cart.iter().filter(|item| **item == name).count();
    let products = PRODUCTS.iter().filter(|(_, name)| quantity(name) > 0);
    let items: Value = products.map(|(id, name)| json!({ "product": id, "quantity": quantity(name) })).collect();
    let [address, delivery] = ["address", "delivery"].map(|name| field(&fields, name));
    let asked = json!({ "user": visitor.visit.user, "address": address, "delivery": delivery, "items": items });
    let order = calls.post("orders", "/orders", asked).await?;
    visitor.shop.state().visits.entry(visitor.id).and_modify(|visit| visit.cart = None);
    Ok(Redirect::to(&format!("/orders/{}", order["id"].as_i64().unwrap_or_default())))
}

async fn order(calls: Calls, visitor: Visitor, Path(id): Path<usize>) -> Answer<Html<String>> {
    let order = calls.get("orders", "/orders/{id}", json!({ "id": id })).await?;
    let [user, address] = ["user", "address"].map(|key| text(&order[key]).to_owned());
    let messages = items(&order["messages"]).map(|message| text(message).to_owned()).collect();
    Ok(visitor.pages().order(&Order { id, user, items: Vec::new(), address, messages }))
}

async fn add_message(
    calls: Calls,
    visitor: Visitor,
    Path(id): Path<usize>,
    Form(fields): Form<Fields>,
) -> Answer<Redirect> {
    visitor.check_form(&fields)?;
    calls.post("orders", "/orders/{id}/messages", json!({ "id": id, "text": field(&fields, "message") })).await?;
    Ok(Redirect::to(&format!("/orders/{id}")))
}
