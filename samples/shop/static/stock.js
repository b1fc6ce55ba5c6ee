
const product = document.querySelector("#add")?.dataset.product;
if (product) {
  fetch(`/api/stock/${product}`)
    .then((response) => response.json())
    .then(({ left }) => document.querySelector("#add").setAttribute("title", `${left} in stock`));
}
