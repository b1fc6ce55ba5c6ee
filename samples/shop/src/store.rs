//! The shop's state, all in memory.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::Serialize;

use crate::Release;

pub const PRODUCTS: [(u32, &str); 4] =
    [(101, "Copper kettle"), (102, "Linen apron"), (103, "Walnut board"), (104, "Copper pan")];

const USERS: &str = include_str!("../users.csv");
const FIRST_ORDER: usize = 5001;

#[derive(Clone, Default)]
pub struct Shop(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    pub visits: HashMap<String, Visit>,
    pub orders: Vec<Order>,
    pub faults: Faults,
    pub release: Release,
    /// Those who have signed up.
    pub members: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Visit {
    pub user: Option<String>,
    pub token: String,
    pub cart: Option<(String, Vec<&'static str>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Order {
    pub id: usize,
    pub user: String,
    pub items: Vec<&'static str>,
    pub address: String,
    pub messages: Vec<String>,
}

/// Ways to break the shop, to see that a script notices.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Forms lose their token, and the shop stops asking for it.
    pub no_form_token: bool,
    /// The order's page does not show the address.
    pub no_address: bool,
    pub search_delay: Duration,
}

impl Shop {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn orders(&self) -> Vec<Order> {
        self.state().orders.clone()
    }

    pub fn members(&self) -> Vec<String> {
        self.state().members.clone()
    }

    pub fn deploy(&self, release: Release) {
        self.state().release = release;
    }

    pub fn set_faults(&self, faults: Faults) {
        self.state().faults = faults;
    }
}

impl State {
    /// Returns the session's id.
    pub fn begin_visit(&mut self, user: Option<String>) -> String {
        let id = random_token();
        self.visits.insert(id.clone(), Visit { user, token: format!("{}+/=", random_token()), cart: None });
        id
    }

    pub fn place_order(&mut self, user: String, items: Vec<&'static str>, address: String) -> usize {
        let id = FIRST_ORDER + self.orders.len();
        self.orders.push(Order { id, user, items, address, messages: Vec::new() });
        id
    }

    pub fn order_mut(&mut self, id: usize) -> Option<&mut Order> {
        self.orders.get_mut(id.checked_sub(FIRST_ORDER)?)
    }
}

pub fn random_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub fn password_is_right(user: &str, password: &str) -> bool {
    USERS.lines().skip(1).any(|row| row.split(',').take(2).eq([user, password]))
}
