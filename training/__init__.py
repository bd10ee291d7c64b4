"""How the shipped networks of the diagnosis are made, from generated images."""
