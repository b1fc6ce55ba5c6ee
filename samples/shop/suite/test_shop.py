"""An ordinary Selenium suite for the sample shop. SHOP_URL says where the shop is."""

import os
import uuid

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

SHOP = os.environ.get("SHOP_URL", "http://127.0.0.1:18200")


@pytest.fixture
def browser():
    with webdriver.Chrome() as driver:
        driver.implicitly_wait(30)
        driver.get(SHOP)
        driver.find_element(By.ID, "username").send_keys("user01")
        driver.find_element(By.ID, "password").send_keys("Maple1river")
        driver.find_element(By.CSS_SELECTOR, "#login button").click()
        assert driver.find_element(By.ID, "user").text == "user01"
        yield driver


def search(browser, word):
    browser.find_element(By.NAME, "q").send_keys(word, Keys.ENTER)
    WebDriverWait(browser, 30).until(lambda page: page.title.startswith("Results"))


def test_search(browser):
    search(browser, "kettle")


def test_order(browser):
    search(browser, "copper")
    browser.find_element(By.LINK_TEXT, "Copper kettle").click()
    browser.find_element(By.ID, "add").click()
    browser.find_element(By.LINK_TEXT, "Check out").click()
    browser.find_element(By.ID, "address").send_keys("12 Mill Lane")
    Select(browser.find_element(By.ID, "delivery")).select_by_visible_text("Express")
    browser.find_element(By.CSS_SELECTOR, "#checkout button").click()
    assert browser.find_element(By.ID, "destination").text == "12 Mill Lane"

    message = f"Parcel {uuid.uuid4()}"
    browser.find_element(By.ID, "message").send_keys(message)
    browser.find_element(By.CSS_SELECTOR, "#contact button").click()
    assert browser.find_element(By.CSS_SELECTOR, ".message").text == message
