create table clientes (id integer primary key, nome text, uf text);
create table produtos (id integer primary key, nome text, preco real);
create table pedidos (id integer primary key, cliente_id integer, produto_id integer, quantidade integer, status text);

insert into clientes values (1, 'Ana', 'SP'), (2, 'Bruno', 'RJ'), (3, 'Carla', 'SP'), (4, 'Davi', 'MG'),
  (5, 'Elisa', 'RJ'), (6, 'Ana', 'BA'), (7, 'Fábio', 'SP');
insert into produtos values (1, 'Camiseta', 49.9), (2, 'Tênis', 299.0), (3, 'Boné', 35.5), (4, 'Mochila', 159.9),
  (5, 'Meia', 12.0);
insert into pedidos values (1, 1, 1, 2, 'entregue'), (2, 1, 2, 1, 'entregue'), (3, 2, 1, 3, 'cancelado'),
  (4, 3, 4, 1, 'enviado'), (5, 3, 3, 2, 'entregue'), (6, 5, 2, 1, 'cancelado'), (7, 1, 3, 1, 'enviado'),
  (8, 6, 1, 4, 'entregue'), (9, 2, 4, 2, 'entregue');
