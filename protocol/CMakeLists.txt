inlay_component(protocol)
