inlay_component(client)
