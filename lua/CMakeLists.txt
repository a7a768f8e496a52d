inlay_component(lua PkgConfig::INLAY_LUA)
