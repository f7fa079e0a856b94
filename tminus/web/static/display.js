// Draws the tiles again whenever the server sends new ones.

const offline = document.getElementById("offline");

function listen() {
  const source = new EventSource(`${location.pathname}/live${location.search}`);
  source.onmessage = (event) => {
    offline.hidden = true;
    document.getElementById("tiles").innerHTML = event.data;
  };
  // A browser gives up for good on any answer but 200, and nobody is there to reload the screen.
  source.onerror = () => {
    offline.hidden = false;
    source.close();
    setTimeout(listen, 3000);
  };
}

listen();
