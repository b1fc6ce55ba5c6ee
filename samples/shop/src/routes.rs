//! What the shop answers.

use std::{collections::HashMap, time::Duration};

use axum::{
    Form, Json, Router,
    extract::{FromRequestParts, Path, Query, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::{
    Release,
    pages::Pages,
    store::{Faults, PRODUCTS, Shop, Visit, password_is_right, random_token},
};

pub(crate) type Fields = HashMap<String, String>;
pub(crate) type Answer<T> = Result<T, StatusCode>;

pub fn router(shop: Shop) -> Router {
    Router::new()
        .route("/", get(catalogue))
        .route("/search", get(catalogue))
        .route("/login", get(login_page).post(login))
        .route("/join", get(async |visitor: Visitor| visitor.pages().join()).post(join))
        .route("/logout", post(logout))
        .route("/products/{id}", get(product))
        .route("/api/cart", post(add_to_cart))
        .route("/api/stock/{id}", get(stock))
        .route("/carts", get(cart_by_query))
        .route("/carts/{id}", get(cart_by_path))
        .route("/orders", post(place_order))
        .route("/orders/{id}", get(order))
        .route("/orders/{id}/messages", post(add_message))
        .route("/static/{name}", get(static_file))
        .route("/stored-orders", get(async |State(shop): State<Shop>| Json(shop.orders())))
        .route("/search-delay/{milliseconds}", post(delay_search))
        .with_state(shop)
}

/// The visitor's session. One without gets a new one, on the sign-in page.
pub(crate) struct Visitor {
    pub shop: Shop,
    pub id: String,
    pub visit: Visit,
    faults: Faults,
    release: Release,
}

impl FromRequestParts<Shop> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, shop: &Shop) -> Result<Self, Response> {
        let cookies = request.headers.get_all(header::COOKIE).iter().filter_map(|cookies| cookies.to_str().ok());
        let id = cookies
            .flat_map(|cookies| cookies.split("; "))
            .find_map(|cookie| cookie.strip_prefix("visit="))
            .unwrap_or_default();
        let is_public = matches!(request.uri.path(), "/login" | "/join");
        let mut state = shop.state();
        match state.visits.get(id) {
            Some(visit) if visit.user.is_some() || is_public => Ok(Self {
                shop: shop.clone(),
                id: id.to_owned(),
                visit: visit.clone(),
                faults: state.faults.clone(),
                release: state.release,
            }),
            Some(_) => Err(Redirect::to("/login").into_response()),
            None => Err(with_cookie(&state.begin_visit(None), if is_public { request.uri.path() } else { "/login" })),
        }
    }
}

impl Visitor {
    pub fn pages(&self) -> Pages<'_> {
        Pages { visit: &self.visit, faults: &self.faults, release: self.release }
    }

    pub fn check_form(&self, fields: &Fields) -> Answer<()> {
        (self.faults.no_form_token || fields.get(self.release.token_field()) == Some(&self.visit.token))
            .then_some(())
            .ok_or(StatusCode::FORBIDDEN)
    }

    fn cart_page(&self, release: Release, id: &str) -> Answer<Html<String>> {
        (self.release == release).then_some(()).ok_or(StatusCode::NOT_FOUND)?;
        Ok(self.pages().cart(id, self.items_in(id)?))
    }

    pub fn items_in(&self, cart: &str) -> Answer<&[&'static str]> {
        self.visit
            .cart
            .as_ref()
            .filter(|(id, _)| id == cart)
            .map(|(_, items)| items.as_slice())
            .ok_or(StatusCode::NOT_FOUND)
    }
}

fn with_cookie(visit: &str, path: &str) -> Response {
    ([(header::SET_COOKIE, format!("visit={visit}; Path=/; HttpOnly"))], Redirect::to(path)).into_response()
}

pub(crate) fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

fn product_name(id: u64) -> Answer<&'static str> {
    PRODUCTS.iter().find(|(known, _)| u64::from(*known) == id).map(|(_, name)| *name).ok_or(StatusCode::NOT_FOUND)
}

async fn login_page(visitor: Visitor) -> Html<String> {
    visitor.pages().login(false)
}

async fn login(visitor: Visitor, Form(fields): Form<Fields>) -> Answer<Response> {
    visitor.check_form(&fields)?;
    let user = field(&fields, "username");
    if !password_is_right(user, field(&fields, "password")) {
        return Ok(visitor.pages().login(true).into_response());
    }
    let mut state = visitor.shop.state();
    state.visits.remove(&visitor.id);
    Ok(with_cookie(&state.begin_visit(Some(user.to_owned())), "/"))
}

/// Every sign-up is noted, so that a repeated one shows.
async fn join(visitor: Visitor, Form(fields): Form<Fields>) -> Answer<Redirect> {
    visitor.check_form(&fields)?;
    let email = field(&fields, "email").to_owned();
    let mut state = visitor.shop.state();
    let is_new = !state.members.contains(&email);
    state.members.push(email);
    is_new.then(|| Redirect::to("/login")).ok_or(StatusCode::CONFLICT)
}

async fn delay_search(State(shop): State<Shop>, Path(milliseconds): Path<u64>) {
    shop.state().faults.search_delay = Duration::from_millis(milliseconds);
}

async fn logout(visitor: Visitor, Form(fields): Form<Fields>) -> Answer<Response> {
    visitor.check_form(&fields)?;
    let mut state = visitor.shop.state();
    state.visits.remove(&visitor.id);
    Ok(with_cookie(&state.begin_visit(None), "/login"))
}

async fn catalogue(visitor: Visitor, Query(query): Query<Fields>) -> Html<String> {
    let search = field(&query, "q");
    if !search.is_empty() {
        tokio::time::sleep(visitor.faults.search_delay).await;
    }
    let found: Vec<_> =
        PRODUCTS.into_iter().filter(|(_, name)| name.to_lowercase().contains(&search.to_lowercase())).collect();
    visitor.pages().catalogue(search, &found)
}

async fn product(visitor: Visitor, Path(id): Path<u32>) -> Answer<Html<String>> {
    Ok(visitor.pages().product(id, product_name(id.into())?))
}

pub(crate) async fn add_to_cart(visitor: Visitor, headers: HeaderMap, Json(item): Json<Value>) -> Answer<Json<Value>> {
    headers.get("x-request-token").filter(|token| *token == &visitor.visit.token).ok_or(StatusCode::FORBIDDEN)?;
    let name = product_name(item["product"].as_u64().unwrap_or_default())?;
    let mut state = visitor.shop.state();
    let visit = state.visits.get_mut(&visitor.id).ok_or(StatusCode::FORBIDDEN)?;
    let (id, items) = visit.cart.get_or_insert_with(|| (random_token(), Vec::new()));
    items.push(name);
    Ok(Json(json!({ "cart": { "id": id, "count": items.len() }, "message": format!("{name} is in your cart") })))
}

async fn stock(Path(id): Path<u64>) -> Answer<Json<Value>> {
    Ok(Json(json!({ "name": product_name(id)?, "left": 12 })))
}

async fn cart_by_query(visitor: Visitor, Query(query): Query<Fields>) -> Answer<Html<String>> {
    visitor.cart_page(Release::First, field(&query, "id"))
}

async fn cart_by_path(visitor: Visitor, Path(id): Path<String>) -> Answer<Html<String>> {
    visitor.cart_page(Release::Second, &id)
}

async fn place_order(visitor: Visitor, Form(fields): Form<Fields>) -> Answer<Redirect> {
    visitor.check_form(&fields)?;
    let items = visitor.items_in(field(&fields, "cart"))?.to_vec();
    let mut state = visitor.shop.state();
    state.visits.entry(visitor.id).and_modify(|visit| visit.cart = None);
    let id = state.place_order(visitor.visit.user.unwrap_or_default(), items, field(&fields, "address").to_owned());
    Ok(Redirect::to(&format!("/orders/{id}")))
}

// Like many real apps, the next two do not ask whose order it is. A script with a stale id gets no error.

async fn order(visitor: Visitor, Path(id): Path<usize>) -> Answer<Html<String>> {
    Ok(visitor.pages().order(visitor.shop.state().order_mut(id).ok_or(StatusCode::NOT_FOUND)?))
}

async fn add_message(visitor: Visitor, Path(id): Path<usize>, Form(fields): Form<Fields>) -> Answer<Redirect> {
    visitor.check_form(&fields)?;
    visitor
        .shop
        .state()
        .order_mut(id)
        .ok_or(StatusCode::NOT_FOUND)?
        .messages
        .push(field(&fields, "message").to_owned());
    Ok(Redirect::to(&format!("/orders/{id}")))
}

async fn static_file(State(shop): State<Shop>, Path(name): Path<String>) -> Answer<impl IntoResponse> {
    let release = shop.state().release;
    let is = |plain: &str| release.asset(plain).split(['/', '?']).any(|piece| piece == name);
    let (content_type, content) = match () {
        () if is("shop.css") => ("text/css", include_str!("../static/shop.css").to_owned()),
        () if is("shop.js") => ("text/javascript", release.script()),
        () if is("logo.svg") || is("icon.svg") => ("image/svg+xml", include_str!("../static/logo.svg").to_owned()),
        () => return Err(StatusCode::NOT_FOUND),
    };
    Ok(([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=3600")], content))
}
