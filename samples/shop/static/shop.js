document.querySelector("#add")?.addEventListener("click", async (event) => {
  const response = await fetch("/api/cart", {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "X-Request-Token": document.querySelector("meta[name=request-token]").content,
    },
    body: JSON.stringify({ product: Number(event.target.dataset.product), request: Date.now() }),
  });
  const { cart, message } = await response.json();
  const link = Object.assign(document.createElement("a"), { href: `/carts?id=${cart.id}`, textContent: "Check out" });
  const added = document.querySelector("#added");
  added.textContent = message;
  added.after(link);
});
